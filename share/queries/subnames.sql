-- The calls of the span :name, by subname.
-- Each call counts in full, even inside another. Only valid ones count in min, max and mean.
SELECT subname,
       count(*) AS calls,
       sum(total_ns) AS sum_ns,
       sum(self_ns) AS self_ns,
       min(total_ns) FILTER (WHERE quality = 'valid') AS min_ns,
       max(total_ns) FILTER (WHERE quality = 'valid') AS max_ns,
       CAST(avg(total_ns) FILTER (WHERE quality = 'valid') AS INTEGER) AS mean_ns,
       sum(quality != 'valid') AS estimated_calls
FROM slice
WHERE name = :name
GROUP BY subname
ORDER BY sum_ns DESC, subname;
