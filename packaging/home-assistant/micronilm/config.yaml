name: micronilm
slug: micronilm
version: "0.3.0"
description: What each appliance uses, live, from the power sensor that you already have
arch: [aarch64, amd64]
startup: application
timeout: 30
homeassistant_api: true
services: ["mqtt:want"]
ingress: true
ingress_port: 8427
panel_icon: mdi:home-lightning-bolt
panel_title: Appliances
# It is stopped for a backup, so that no database is copied while it is written. The recorder makes up for that time.
backup: cold
backup_exclude: ["*/cache", "*/state/.serve-work"]
# None is needed: with no power_entities, the page sets it up.
options:
  name: home
  power_entities: []
  plugs: []
  rates: []
schema:
  name: match(^[a-z0-9_]{1,24}$)
  power_entities: [str]
  power_unit: list(W|kW|VA|kVA|Wh|kWh)?
  invert_power: bool?
  export_entity: str?
  export_unit: list(W|kW|Wh|kWh)?
  solar_entity: str?
  solar_unit: list(W|kW|Wh|kWh)?
  battery_entity: str?
  battery_unit: list(W|kW|Wh|kWh)?
  invert_battery: bool?
  charge_entity: str?
  charge_unit: list(W|kW|Wh|kWh)?
  plugs:
    - name: str
      entity: str
  price: float(0,)?
  currency: str?
  rates: [str]
  standing_charge: float(0,)?
  price_entity: str?
  price_unit: str?
  vat: float(0,100)?
  surcharge: float?
  export_price: float?
  export_price_entity: str?
