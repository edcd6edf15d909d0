SELECT member, sum(points) AS points
FROM (SELECT DISTINCT award_id, member, points FROM awards) once
GROUP BY member
