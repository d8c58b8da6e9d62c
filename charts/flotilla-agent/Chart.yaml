apiVersion: v2
name: flotilla-agent
description: A Flotilla pull agent, which serves the cluster that it runs in
version: 0.1.0
appVersion: 0.1.0
