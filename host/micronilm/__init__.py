"""Energy disaggregation for an ESP32."""
