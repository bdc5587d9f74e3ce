-- Every span name, by self time.
-- A call inside another of its name is in the outer one's total already. Instants and calls that
-- took no time are left out.
SELECT name,
       count(*) AS calls,
       sum(iif(nested, 0, total_ns)) AS total_ns,
       sum(self_ns) AS self_ns,
       sum(iif(nested, 0 * cpu_ns, cpu_ns)) AS cpu_ns,
       sum(quality != 'valid') AS estimated_calls
FROM slice
WHERE dur != 0
GROUP BY name
ORDER BY sum(self_ns) DESC, name;
