-- Format 1 matched the findings of several runs by their first lines.
WITH headed AS (
  SELECT f.*, p.run_id, substr(message, 1, instr(message || char(10), char(10)) - 1) AS headline
  FROM old._findings f JOIN old._processes p ON p.id = f.process_id),
numbered AS (SELECT *, row_number() OVER (PARTITION BY run_id, kind, headline ORDER BY id) AS nth FROM headed)
SELECT *, min(id) OVER (PARTITION BY kind, headline, nth) AS shown_id FROM numbered ORDER BY id
