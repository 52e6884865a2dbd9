apiVersion: v1
kind: Service
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "gangway.selector" . | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: metrics, port: 8080, targetPort: metrics}
