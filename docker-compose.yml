# docker compose up --build --detach --scale agent=2
# See docs/running.md.
name: flotilla

services:
  redis:
    image: redis:8
    # It has no password, so its port must stay unpublished.
    command: >-
      redis-server --bind 0.0.0.0 --port 6379 --protected-mode no --dir /data
      --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -h, redis, -p, '6379', -e, ping]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  hub:
    build: .
    command: hub --data-dir /data --listen 0.0.0.0:7443 --redis redis://redis:6379 --no-agents
    environment:
      FLOTILLA_KUBECONFIG: /data/admin.kubeconfig
    ports:
      - 127.0.0.1:7443:7443
    volumes:
      - hub:/data
    # Passes once the hub reaches Redis and has written the files that agents read.
    healthcheck:
      test: [CMD, flotilla, get, clusters]
      interval: 10s
      start_period: 1m
    depends_on:
      redis: { condition: service_healthy }
    restart: unless-stopped

  agent:
    build: .
    command: agent --data-dir /data
    volumes:
      - hub:/data:ro
    depends_on:
      hub: { condition: service_healthy }
    restart: unless-stopped

volumes:
  redis:
  hub:
