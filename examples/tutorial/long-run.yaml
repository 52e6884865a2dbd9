apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: long
  namespace: tutorial
spec:
  workflowTemplateRef: {name: train}
  arguments:
    parameters: [{name: seconds, value: "3600"}]
