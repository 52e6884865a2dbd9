apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: first
  namespace: tutorial
spec:
  workflowTemplateRef: {name: train}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: second
  namespace: tutorial
spec:
  workflowTemplateRef: {name: train}
