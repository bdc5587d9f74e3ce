-- The CPU time of each thread, where the trace says who ran when.
SELECT thread.name AS thread,
       tid,
       process.name AS process,
       pid,
       sum(dur) AS cpu_ns,
       count(*) AS stretches,
       sum(quality != 'valid') AS estimated_stretches
FROM sched
JOIN thread USING (utid)
LEFT JOIN process USING (upid)
GROUP BY utid
ORDER BY cpu_ns DESC, utid;
