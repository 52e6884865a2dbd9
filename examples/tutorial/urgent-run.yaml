apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: urgent
  namespace: tutorial
  labels:
    kueue.x-k8s.io/priority-class: tutorial-urgent
spec:
  workflowTemplateRef: {name: train}
  arguments:
    parameters: [{name: seconds, value: "3600"}]
