-- Takes the name of the column of vectors as :column.
CREATE TEMP VIEW encoded AS SELECT id, team, subject, :"column" AS vector FROM tickets;
SELECT ree_create_model('meaning', 'cosine', threshold => 0.45, replace => true) \gset

DO $$
DECLARE
    found record;
    plain bigint;
BEGIN
    ASSERT (SELECT bool_and(ree_match('cosine', vector, v, 0.9999))
            FROM encoded JOIN "Ticket Vectors" USING (id)), 'the side table has other vectors';

    SELECT * INTO STRICT found
    FROM ree_discover('encoded', predicates => '{meaning}', consequences => ARRAY['t0.team = t1.team'],
                      save => false);
    RAISE NOTICE '% (support %, violations %)', found.rule, found.support, found.violations;
    ASSERT found.rule LIKE '%ree_match(''meaning'', t0.vector, t1.vector) -> t0.team = t1.team';
    ASSERT found.support >= 36, 'under half of the 72 pairs within a team match';

    SELECT count(*) INTO plain FROM encoded t0 JOIN encoded t1 USING (team)
    WHERE t0.id <> t1.id AND ree_match('meaning', t0.vector, t1.vector);
    ASSERT plain = found.support, 'ree_match and discovery disagree';

    SELECT count(*) INTO plain FROM encoded t0 JOIN encoded t1 USING (team)
    WHERE t0.id <> t1.id AND ree_match('trigram', t0.subject, t1.subject, 0.45);
    ASSERT plain < found.support / 4, 'spelling alone finds these pairs';
END $$;
