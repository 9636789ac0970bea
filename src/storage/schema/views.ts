import { urlStateColumnsSql } from '../history.js';
import { displayUrlSql, isOnSiteSql, isoTimeSql } from '../query.js';

// Older SQLite clients reject a whole database if its schema has unknown syntax, so the views do not use `->>`.

const VERDICT_COLUMNS = `coalesce(r.verdict, 'pending') AS verdict, coalesce(r.reason, '') AS reason, r.status`;

const RESULT_COLUMNS = `${VERDICT_COLUMNS}, r.final_url,
  iif(r.verdict IS NULL, NULL, coalesce(json_array_length(r.redirects), 0)) AS redirects, r.robots_ok, r.content_type,
  r.title, r.time_ms, ${isoTimeSql('r.checked_at')} AS checked_at, r.detail, r.suggestion, r.extracted`;

const URL_STATE = urlStateColumnsSql('s', 'r');

const URL_STATE_COLUMNS = `${displayUrlSql('a')} AS url, a.host, r.verdict, r.reason, r.status,
  nullif(nullif(${URL_STATE.verdict}, 'unverified'), 'skipped') AS sure_verdict, ${isoTimeSql(URL_STATE.lastOkAt)} AS worked_at,
  ${isoTimeSql(URL_STATE.failingSince)} AS failing_since`;

/** The public SQL views. docs/sql.md describes them. */
export const VIEWS = `
CREATE VIEW run_history AS
SELECT id AS run, command, target, state, ${isoTimeSql('started_at')} AS started_at, ${isoTimeSql('finished_at')} AS finished_at,
  elapsed_ms, columns
FROM runs, subject;

CREATE VIEW latest_run AS SELECT * FROM run_history ORDER BY run DESC LIMIT 1;

CREATE VIEW list_results AS
SELECT l.run, l.position, l.cells, l.note, ${displayUrlSql('a')} AS url, a.host, ${RESULT_COLUMNS}
FROM list_rows l JOIN addresses a ON a.id = l.address_id
LEFT JOIN results r ON r.run = l.run AND r.address_id = l.address_id;

CREATE VIEW crawl_results AS
SELECT s.run, s.name AS site, ${displayUrlSql('a')} AS url, a.host, ${RESULT_COLUMNS}, m.internal,
  json_extract(p.facts, '$.description') AS description, m.depth, m.in_links, m.out_links, m.in_sitemap, p.saved_path
FROM sites s JOIN members m ON m.site_id = s.id JOIN addresses a ON a.id = m.address_id
LEFT JOIN results r ON r.run = s.run AND r.address_id = a.id
LEFT JOIN pages p ON p.run = s.run AND p.address_id = (SELECT id FROM addresses WHERE url = r.final_url);

CREATE VIEW address_history AS
SELECT r.run, ${displayUrlSql('a')} AS url, a.host, ${RESULT_COLUMNS} FROM results r JOIN addresses a ON a.id = r.address_id;

CREATE VIEW address_standing AS
SELECT r.run, ${URL_STATE_COLUMNS}
FROM results r JOIN addresses a ON a.id = r.address_id LEFT JOIN standings s USING (run, address_id)
WHERE r.run IN (SELECT id FROM runs WHERE state = 'finished')
UNION ALL SELECT s.run, ${URL_STATE_COLUMNS}
FROM standings s JOIN addresses a ON a.id = s.address_id LEFT JOIN results r USING (run, address_id)
WHERE s.unseen_on IS NOT NULL AND s.run IN (SELECT id FROM runs WHERE state = 'finished');

CREATE VIEW run_changes AS
SELECT run, url, change, before, after, reason, status
FROM changes JOIN comparisons USING (run) LEFT JOIN results USING (run, address_id);

CREATE VIEW redirect_hops AS
SELECT r.run, ${displayUrlSql('a')} AS url, hop.key + 1 AS hop, json_extract(hop.value, '$.url') AS hop_url,
  json_extract(hop.value, '$.status') AS hop_status, r.final_url
FROM results r JOIN addresses a ON a.id = r.address_id, json_each(r.redirects) hop;

CREATE VIEW links AS
SELECT p.run, source.url AS page, a.url, json_extract(link.value, '$[3]') AS fragment,
  json_extract(link.value, '$[2]') AS text, json_extract(link.value, '$[1]') AS element, ${VERDICT_COLUMNS}
FROM pages p JOIN addresses source ON source.id = p.address_id CROSS JOIN json_each(p.links) link
CROSS JOIN addresses a ON a.id = json_extract(p.targets, '$[' || json_extract(link.value, '$[0]') || ']')
LEFT JOIN results r ON r.run = p.run AND r.address_id = a.id
WHERE ${isOnSiteSql('p')};

CREATE VIEW referring_pages AS
SELECT p.run, a.url, source.url AS page
FROM addresses a CROSS JOIN referrers ON referrers MATCH a.id CROSS JOIN pages p ON p.id = referrers.rowid
CROSS JOIN addresses source ON source.id = p.address_id
WHERE source.id <> a.id AND ${isOnSiteSql('p')};

CREATE VIEW broken_links AS
SELECT run, source.url AS page, a.url, text, element, verdict, reason, status
FROM bad_links JOIN audits USING (run) JOIN results USING (run, address_id)
JOIN addresses source ON source.id = source_id JOIN addresses a ON a.id = address_id;

CREATE VIEW crawl_issues AS SELECT run, url, issue, detail FROM issues JOIN audits USING (run);

CREATE VIEW crawl_gaps AS SELECT run, name AS site, kind, url, detail FROM sites JOIN gaps ON site_id = id;

CREATE VIEW listed_files AS
SELECT run, path, size, ${isoTimeSql('modified')} AS modified, link_text FROM files WHERE NOT is_ignored;

CREATE VIEW folder_faults AS SELECT run, path, fault FROM folders WHERE fault IS NOT NULL;

CREATE VIEW orphan_files AS SELECT run, path, url, size, ${isoTimeSql('modified')} AS modified, certainty, why FROM orphans;
`;
