"""Users of the commands who are not the administrator."""

from lab.objects import manifest


def member_of(team, *more_verbs):
    """A kubeconfig for someone who may read this namespace's Workflows and pods, and nothing else."""
    rbac = "rbac.authorization.k8s.io"
    verbs = ["get", "list", "watch", *more_verbs]
    rules = [{"apiGroups": ["", "argoproj.io"], "resources": ["pods", "workflows"], "verbs": verbs}]
    team.create(manifest("v1", "ServiceAccount", "member"))
    team.create(manifest(f"{rbac}/v1", "Role", "member", rules=rules))
    role, subject = {"apiGroup": rbac, "kind": "Role", "name": "member"}, {"kind": "ServiceAccount", "name": "member"}
    team.create(manifest(f"{rbac}/v1", "RoleBinding", "member", roleRef=role, subjects=[subject]))
    token = team.api.token(team.namespace, "member")
    review = {"resourceAttributes": {"namespace": team.namespace, "verb": "list", "resource": "pods"}}
    review["user"] = f"system:serviceaccount:{team.namespace}:member"
    question = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": review}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    team.wait(lambda: team.api.request("POST", path, question)["status"]["allowed"], "the Role to be in force")
    return team.cluster.plane.kubeconfig("member", token, file=f"{team.namespace}-member", namespace=team.namespace)
