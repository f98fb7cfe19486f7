# A web server and workers on PostgreSQL and Redis. docs/deployment.md says what to put in .env.
name: colorsearch

x-colorsearch: &colorsearch
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    DATABASE_URL: postgresql://colorsearch:${POSTGRES_PASSWORD:?Set it in .env}@postgres/colorsearch
    CELERY_BROKER_URL: redis://redis:6379/0
    COLORSEARCH_STORAGE: /storage
    COLORSEARCH_SECRET_KEY: ${COLORSEARCH_SECRET_KEY:?Set it in .env}
    COLORSEARCH_SITE_URL: ${COLORSEARCH_SITE_URL:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *colorsearch
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["web:/library", "storage:/storage"]

  worker:
    <<: *colorsearch
    command: [worker]
    healthcheck:
      disable: true
    volumes: ["worker:/library", "storage:/storage"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: colorsearch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, colorsearch]
      interval: 5s
    volumes: ["postgres:/var/lib/postgresql/data"]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # Its messages only wake workers, so none need be kept.

volumes:
  postgres:
  storage:
  web:
  worker:
