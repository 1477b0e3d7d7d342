"""What gateways publish, turned into samples. Nothing here knows of MQTT beyond the topic's text."""
