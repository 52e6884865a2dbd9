"""The fast cluster: every controller is a plain process, and a stand-in kubelet runs no container."""
