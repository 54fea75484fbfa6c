-- A job from before this has no spec and no ending, but settings and a result in the API's own JSON.

-- +goose Up
ALTER TABLE jobs ADD COLUMN spec TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN ending TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
