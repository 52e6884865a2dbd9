# The workers need the leader's address, so they cannot be in one gang with it. Reserving the run's peak of 7 CPUs
# keeps a leader from holding quota that its own workers cannot get.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: cluster-
  labels:
    kueue.x-k8s.io/queue-name: batch
    gangway.dev/admit: reserve
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: leader, template: leader}
        - - name: work
            template: worker
            withSequence: {count: "3"}
            arguments:
              parameters:
                - {name: leader, value: "{{steps.leader.ip}}"}
    - name: leader
      daemon: true
      container:
        image: busybox
        command: [httpd, -f, -p, "8080", -h, /etc]
        resources:
          requests: {cpu: 1}
    - name: worker
      inputs:
        parameters:
          - name: leader
      container:
        image: busybox
        command: [wget, -O-, "http://{{inputs.parameters.leader}}:8080/hostname"]
        resources:
          requests: {cpu: 2}
