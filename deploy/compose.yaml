# NapCat and the hub. Setting it up: docs/guide/deploy.md
name: onebot-hub

services:
  napcat:
    image: mlikiowa/napcat-docker:latest
    restart: unless-stopped
    ports:
      - 127.0.0.1:6099:6099 # its WebUI
    volumes:
      - ./state/napcat:/app/napcat/config
      - ./state/qq:/app/.config/QQ

  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    environment:
      NAPCAT_TOKEN: ${NAPCAT_TOKEN:?put a long random NAPCAT_TOKEN in .env}
      TZ: ${TZ:-Asia/Shanghai} # where one day's ledger ends
    healthcheck: # unhealthy while `onebot-hub doctor` finds an error; the image has no curl
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, sys;
          hub = http.client.HTTPConnection("127.0.0.1", 8766);
          hub.request("GET", "/healthz?strict");
          answer = hub.getresponse();
          print(answer.read().decode());
          sys.exit(answer.status != 200)
      interval: 30s
      timeout: 10s
      start_period: 1m
    extra_hosts:
      - host.docker.internal:host-gateway
    ports:
      - 127.0.0.1:8770:8770 # onebot-hub web, while it runs
    volumes:
      # The folder, not the file alone: saving replaces the file.
      - ./state/hub:/hub
