# Intray on PostgreSQL. See docs/hosting.md for the two secrets that it needs.
name: intray

services:
  intray:
    build: ..
    restart: unless-stopped
    stop_grace_period: 20s
    ports:
      - 127.0.0.1:7411:7411
    environment:
      INTRAY_DATABASE: postgres://intray@postgres/intray
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      INTRAY_KEY: ${INTRAY_KEY:?set it in deploy/.env}
      INTRAY_URL:
      INTRAY_TRUST_PROXY:
      INTRAY_METRICS_TOKEN:
    volumes:
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: intray
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because on its first start a temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, intray]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
