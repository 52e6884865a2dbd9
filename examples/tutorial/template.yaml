# Three workers that can do nothing until all three run. The third is ready later than the others.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: train
  namespace: tutorial
spec:
  entrypoint: main
  arguments:
    parameters: [{name: seconds, value: "3"}]
  templates:
    - name: main
      steps:
        - - name: workers
            template: prepare-and-work
            withItems: [{index: 0, delay: 0}, {index: 1, delay: 0}, {index: 2, delay: 10}]
            arguments:
              parameters: [{name: index, value: "{{item.index}}"}, {name: delay, value: "{{item.delay}}"}]
    - name: prepare-and-work
      inputs:
        parameters: [{name: index}, {name: delay}]
      steps:
        - - name: prepare
            template: wait
            arguments:
              parameters: [{name: delay, value: "{{inputs.parameters.delay}}"}]
        - - name: work
            template: worker
            arguments:
              parameters: [{name: index, value: "{{inputs.parameters.index}}"}]
    - name: wait
      inputs:
        parameters: [{name: delay}]
      suspend:
        duration: "{{inputs.parameters.delay}}s"
    - name: worker
      inputs:
        parameters: [{name: index}]
      metadata:
        labels: {app: worker}
      podSpecPatch: |
        hostname: "{{workflow.name}}-{{inputs.parameters.index}}"
        subdomain: workers
        terminationGracePeriodSeconds: 2
      container:
        image: busybox
        command: [sh, -c]
        args:
          - |
            httpd -f -vv -p 8080 -h /etc 2>/tmp/calls &
            for peer in 0 1 2; do
              until timeout 3 wget -q -O /dev/null http://{{workflow.name}}-$peer.workers:8080/hostname; do sleep 1; done
            done
            until [ `grep -c response:200 /tmp/calls` -ge 3 ]; do sleep 1; done
            sleep {{workflow.parameters.seconds}}
        resources:
          requests: {cpu: 100m, memory: 32Mi}
---
# Gives each worker a name that the others can call.
apiVersion: v1
kind: Service
metadata:
  name: workers
  namespace: tutorial
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: worker}
