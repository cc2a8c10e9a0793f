apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: runner
resources:
  - namespace.yaml
  - storage.yaml
  - deployment.yaml
  - service.yaml

images:
  - name: runner
    newName: registry.example.com/team/runner
    newTag: "1"

# Put your own two files beside this one. The name has no hash, so that a change reaches the pods with no restart.
configMapGenerator:
  - name: runner
    files: [runner.toml, runner.lock]
    options:
      disableNameSuffixHash: true
