-- How long each thread was blocked, by the object that it waited for and the function that waited.
SELECT thread.name AS thread,
       object.name AS object,
       function,
       count(*) AS waits,
       sum(dur) AS wait_ns,
       max(dur) AS max_wait_ns,
       sum(quality != 'valid') AS estimated_waits
FROM thread_state
JOIN thread USING (utid)
LEFT JOIN object ON object.id = object_id
WHERE state = 'D'
GROUP BY utid, object_id, function
ORDER BY wait_ns DESC, utid, object_id, function;
