-- The range, mean and last value of each counter.
-- The mean is of the readings, however long each one held.
SELECT counter_track.name AS counter,
       pid,
       count(*) AS readings,
       min(value) AS min,
       max(value) AS max,
       avg(value) AS mean,
       (SELECT value FROM counter AS latest
        WHERE latest.track_id = counter_track.id
        ORDER BY ts DESC, latest.id DESC LIMIT 1) AS last
FROM counter
JOIN counter_track ON counter_track.id = track_id
LEFT JOIN process USING (upid)
GROUP BY track_id
ORDER BY counter_track.name, track_id;
