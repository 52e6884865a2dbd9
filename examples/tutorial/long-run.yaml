apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: long
  namespace: tutorial
  labels:
    gangway.dev/on-eviction: retry
spec:
  workflowTemplateRef: {name: train}
  arguments:
    parameters: [{name: seconds, value: "3600"}]
