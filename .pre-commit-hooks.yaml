- id: linkledger
  name: linkledger
  description: Check relative links and anchors, without network requests.
  language: node
  entry: linkledger scan --no-external --fail-on broken,invalid,missing_anchor --out .linkledger --keep 1
  args: ["."]
  # Deleting a file or renaming a heading breaks links in files that the commit does not change.
  pass_filenames: false
  always_run: true
