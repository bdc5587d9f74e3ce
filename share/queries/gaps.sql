-- The 20 longest stretches between two top-level calls of a thread.
-- One in which data is missing is left out, since a call may have been lost there.
WITH neighbours AS (
    SELECT track.name AS track,
           track_id,
           iif(dur < 0, NULL, ts + dur) AS since,
           lead(ts) OVER in_order AS until,
           slice.name AS "after",
           lead(slice.name) OVER in_order AS "before"
    FROM slice
    JOIN track ON track.id = track_id
    WHERE slice.parent_id IS NULL AND dur != 0 AND kind = 'thread'
    WINDOW in_order AS (PARTITION BY track_id ORDER BY slice.id)
)
SELECT track, since AS ts_ns, until - since AS dur_ns, "after", "before"
FROM neighbours
WHERE until > since
  AND NOT EXISTS (SELECT 1 FROM missing WHERE ts < until AND ts + dur > since)
ORDER BY dur_ns DESC, since, track_id
LIMIT 20;
