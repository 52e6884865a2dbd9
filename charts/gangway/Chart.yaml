apiVersion: v2
name: gangway
description: Puts Argo Workflows and Tekton under Kueue
type: application
version: 0.3.0
appVersion: 0.3.0
# Scheduling gates and the webhooks' matchConditions are both stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [kueue, argo-workflows, tekton, gang-scheduling]
