"""Sends events to those who subscribed to them: Alertmanager, webhooks and MQTT."""
