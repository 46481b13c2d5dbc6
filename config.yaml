# The Home Assistant add-on. It is at the top because the Supervisor builds the Dockerfile beside it, and can copy
# only from that folder. docs/container.md describes the options.
name: earmark
slug: earmark
version: 0.2.0
description: Hears sound events through cameras, phones and small sensors
arch: [aarch64, amd64]
services: ["mqtt:want"]
ingress: true
ingress_port: 8765
panel_icon: mdi:ear-hearing
panel_admin: true
ports:
  8765/tcp: 8765
ports_description:
  8765/tcp: For phones and other sensors. Cameras and the sidebar do not need it.
timeout: 30
# A copy of a database that is being written may be damaged, and may hold speech that is not yet erased.
backup: cold
# Apart from the token, these are the tables of gateway.toml.
options:
  mqtt: {}
  retention:
    event_days: 365
    packet_days: 30
    megabytes: 2000
    keep_speech: false
  learning:
    adapt: "off"
schema:
  token: password?
  mqtt:
    url: password?
  retention:
    event_days: int(1,36500)
    packet_days: int(1,36500)
    megabytes: int(1,)
    keep_speech: bool
  learning:
    adapt: list(off|home|rooms)
