apiVersion: v2
name: flotilla-hub
description: A Flotilla hub, with its own Redis or one of yours
version: 0.1.0
appVersion: 0.1.0
