name: linkledger
description: Check the links in a repository's Markdown, HTML, text, PDF and Office files.
branding:
  icon: link
  color: blue

inputs:
  paths:
    description: Files, directories or globs, separated by white space.
    default: .
  fail-on:
    description: The value of --fail-on. If it is empty, linkledger.yaml decides.
    default: broken,invalid,missing_anchor,incomplete
  args:
    description: Further options of scan, separated by white space. Quotes are not interpreted.
    default: ""
  out:
    description: The output directory. Cache it to use --max-age.
    default: .linkledger

outputs:
  sarif:
    description: The path of results.sarif.
    value: ${{ inputs.out }}/results.sarif
  summary:
    description: The path of summary.md.
    value: ${{ inputs.out }}/summary.md

runs:
  using: composite
  steps:
    - name: Build linkledger
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && npm ci --include=dev --no-audit --no-fund

    - name: Check links
      shell: bash
      # Inputs reach the script as variables, so the shell never evaluates them.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
      run: |
        read -r -d '' -a arguments <<<"$INPUT_PATHS $INPUT_ARGS" || true
        if [ -n "$INPUT_FAIL_ON" ]; then arguments+=(--fail-on "$INPUT_FAIL_ON"); fi
        exit_code=0
        node "$GITHUB_ACTION_PATH/bin/linkledger.js" scan "${arguments[@]}" \
          --out "$INPUT_OUT" --format github,markdown,sarif || exit_code=$?
        if [ "$exit_code" -le 1 ]; then cat "$INPUT_OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$exit_code"
