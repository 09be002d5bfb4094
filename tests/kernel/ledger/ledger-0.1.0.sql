-- A ledger as Frugal 0.1.0 (14f25d9) wrote it, dumped by sqlite3. Do not update it.
BEGIN TRANSACTION;
CREATE TABLE charges (
            id TEXT PRIMARY KEY, day TEXT NOT NULL, provider TEXT NOT NULL, caller TEXT NOT NULL,
            amount BIGINT NOT NULL, free_calls BIGINT NOT NULL);
INSERT INTO "charges" VALUES('06b391b5a926d265f1c6','2027-01-02','paid','ada',1000000,0);
INSERT INTO "charges" VALUES('06b391b5a926d265f1cc','2027-01-02','paid','ada',1000000,0);
INSERT INTO "charges" VALUES('06b391b5a926d265f1c12','2027-01-02','paid','ci',1000000,0);
CREATE TABLE entries (
            id TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL, caller TEXT NOT NULL,
            capability TEXT NOT NULL, provider TEXT NOT NULL, outcome TEXT NOT NULL,
            error_kind TEXT NOT NULL, latency_ms BIGINT NOT NULL, cost BIGINT NOT NULL,
            saved BIGINT NOT NULL, chars_kept_out BIGINT NOT NULL);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c2',1.79890466654940342906e+09,'','search','free','won','',341,0,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c5',1.79890466655180120475e+09,'ada','search','free','error','permanent',2,0,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c8',1.7989046668222568035e+09,'ada','search','paid','won','',270,1000000,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1cb',1.79890466682678127285e+09,'ada','search','free','error','permanent',4,0,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1ce',1798904666.83841,'ada','search','paid','won','',11,1000000,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c11',1.79890466684254980082e+09,'ci','search','free','error','transient',4,0,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c14',1.79890466685087323187e+09,'ci','search','paid','won','',8,1000000,0,0);
INSERT INTO "entries" VALUES('06b391b5a926d265f1c15',1.79890466685119128223e+09,'ci','search','paid','cached','',0,0,1000000,0);
CREATE TABLE health (
            account TEXT PRIMARY KEY, failures BIGINT NOT NULL, rests BIGINT NOT NULL,
            rest_until DOUBLE PRECISION NOT NULL, cause TEXT NOT NULL,
            changed_at DOUBLE PRECISION NOT NULL);
INSERT INTO "health" VALUES('free:4469b39ae7ec',3,1,1.79890472684252858163e+09,'rate_limit',1.79890466684252858155e+09);
CREATE TABLE latency (
            provider TEXT PRIMARY KEY, samples BIGINT NOT NULL,
            mean_ms DOUBLE PRECISION NOT NULL, spread_ms DOUBLE PRECISION NOT NULL);
INSERT INTO "latency" VALUES('free',1,7.89270099994610063731e+00,3.94635049997305031865e+00);
INSERT INTO "latency" VALUES('paid',3,3.84486700007376702714e+00,3.78454983327477156862e+00);
CREATE TABLE spend (
            day TEXT, provider TEXT, caller TEXT,
            amount BIGINT NOT NULL, free_calls BIGINT NOT NULL,
            PRIMARY KEY (day, provider, caller));
INSERT INTO "spend" VALUES('2027-01-02','paid','ada',2000000,0);
INSERT INTO "spend" VALUES('2027-01-02','paid','ci',1000000,0);
CREATE TABLE timings (
            unit TEXT, period TEXT, capability TEXT, provider TEXT, latency_ms BIGINT,
            answers BIGINT NOT NULL,
            PRIMARY KEY (unit, period, capability, provider, latency_ms));
INSERT INTO "timings" VALUES('day','2027-01-02','search','free',340,1);
INSERT INTO "timings" VALUES('month','2027-01','search','free',340,1);
INSERT INTO "timings" VALUES('day','2027-01-02','search','paid',270,1);
INSERT INTO "timings" VALUES('month','2027-01','search','paid',270,1);
INSERT INTO "timings" VALUES('day','2027-01-02','search','paid',11,1);
INSERT INTO "timings" VALUES('month','2027-01','search','paid',11,1);
INSERT INTO "timings" VALUES('day','2027-01-02','search','paid',8,1);
INSERT INTO "timings" VALUES('month','2027-01','search','paid',8,1);
CREATE TABLE usage (
            day TEXT, caller TEXT, capability TEXT, provider TEXT, outcome TEXT,
            entries BIGINT NOT NULL, cost BIGINT NOT NULL,
            saved BIGINT NOT NULL, chars_kept_out BIGINT NOT NULL,
            PRIMARY KEY (day, caller, capability, provider, outcome));
INSERT INTO "usage" VALUES('2027-01-02','','search','free','won',1,0,0,0);
INSERT INTO "usage" VALUES('2027-01-02','ada','search','free','error',2,0,0,0);
INSERT INTO "usage" VALUES('2027-01-02','ada','search','paid','won',2,2000000,0,0);
INSERT INTO "usage" VALUES('2027-01-02','ci','search','free','error',1,0,0,0);
INSERT INTO "usage" VALUES('2027-01-02','ci','search','paid','won',1,1000000,0,0);
INSERT INTO "usage" VALUES('2027-01-02','ci','search','paid','cached',1,0,1000000,0);
CREATE TABLE version (number BIGINT NOT NULL);
INSERT INTO "version" VALUES(1);
COMMIT;
