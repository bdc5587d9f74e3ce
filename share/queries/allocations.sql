-- The heap blocks that each function asked for, and those that were still in use at the end.
SELECT function,
       count(address) AS blocks,
       sum(size * (address IS NOT NULL)) AS bytes,
       sum(is_live) AS live_blocks,
       sum(size * is_live) AS live_bytes,
       sum(address IS NULL) AS failures
FROM (SELECT *, address IS NOT NULL AND free_ts IS NULL AND ts + dur = end_ts AS is_live
      FROM allocation, trace_bounds)
GROUP BY function
ORDER BY live_bytes DESC, bytes DESC, function;
