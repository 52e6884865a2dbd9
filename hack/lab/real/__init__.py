"""Clusters whose kubelet and containers are real: a node that the lab starts, or one named by a kubeconfig."""
