-- The functions in which samples were taken, by weight.
SELECT name, count(*) AS samples, sum(weight) AS weight
FROM sample
GROUP BY name
ORDER BY sum(weight) DESC, name;
