# Settings and passwords go in a file called .env, beside this one. See docs/deployment.md.
# Optional ones go there too, such as EMAIL_URL, and GOLDBOARD_OIDC_* to sign in with OpenID Connect.
name: goldboard

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # Rotates its files.

x-goldboard: &goldboard
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgresql://goldboard:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgresql/goldboard
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis/0
  volumes:
    - data:/var/lib/goldboard
    - backups:/var/backups/goldboard
  depends_on:
    postgresql:
      condition: service_healthy
    redis:
      condition: service_started
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536

services:
  proxy:
    <<: *service
    image: caddy:2
    environment:
      GOLDBOARD_URL: ${GOLDBOARD_URL:?set it in deploy/.env, like https://tasks.example.org}
      GOLDBOARD_MAX_UPLOAD_MB: ${GOLDBOARD_MAX_UPLOAD_MB:-256}
      TRUSTED_PROXIES: ${TRUSTED_PROXIES:-}
      UPSTREAMS: web:8000
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  web:
    <<: *goldboard
    command: goldboard web --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"] # For /metrics, from this machine alone.

  worker:
    <<: *goldboard
    command: goldboard worker

  backup:
    <<: *goldboard
    command: sh /usr/src/goldboard/deploy/daily-backup.sh /var/backups/goldboard

  postgresql:
    <<: *service
    image: postgres:17 # Another major version cannot open this one's volume.
    environment:
      POSTGRES_USER: goldboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while a new database is being set up.
      test: pg_isready --host 127.0.0.1 --username goldboard
      interval: 5s
      start_period: 2m

  redis:
    <<: *service
    image: redis:7
    # Messages only notify workers, so none needs saving.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

volumes:
  backups:
  certificates:
  data:
  database:
