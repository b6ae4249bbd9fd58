CREATE TABLE IF NOT EXISTS sales (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cents           bigint NOT NULL,
    idempotency_key uuid NOT NULL DEFAULT gen_random_uuid(),
    invoice         bigint UNIQUE,
    -- Why it was given up, for someone to look into.
    failure         text,
    -- Jobs that reached the API and failed.
    attempts        integer NOT NULL DEFAULT 0,
    -- Goes up when a worker takes the sale, so that of two copies of a job only the first counts.
    turn            bigint NOT NULL DEFAULT 0,
    -- When it needs a job if nothing more is heard of it. NULL once it is invoiced or given up.
    needs_job_at    timestamptz DEFAULT now()
);

CREATE INDEX IF NOT EXISTS unsettled_sales ON sales (needs_job_at) WHERE needs_job_at IS NOT NULL;
