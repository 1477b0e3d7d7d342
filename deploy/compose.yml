# A simulated plant, netmon, and all that netmon reports to. Ports are open to this machine only.
name: netmon

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

x-netmon: &netmon
  <<: *service
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  init: true
  depends_on: [mosquitto]

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.22
    working_dir: /mosquitto
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - mosquitto:/mosquitto/data

  # Ten times as fast as real time: a valve closes after 7 minutes, and opens again after 12.
  simulator:
    <<: *netmon
    command: simulate waterworks --broker mqtt://mosquitto:1883 --scenario valve_closes:filter_inlet@4200-7200 --speed 10
    healthcheck: {disable: true}

  netmon:
    <<: *netmon
    hostname: netmon  # part of each alert's identity in Alertmanager
    environment:
      NETMON_CONFIG: /etc/netmon/netmon.toml
    ports: ["127.0.0.1:8765:8765"]
    volumes:
      - ./netmon.compose.toml:/etc/netmon/netmon.toml:ro
      - netmon:/var/lib/netmon

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    working_dir: /etc/alertmanager
    command: --config.file=alertmanager.yml --storage.path=/alertmanager --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      # Anyone on this machine may look, and nobody can log in, so the default password opens nothing.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  mosquitto:
  netmon:
  prometheus:
  alertmanager:
