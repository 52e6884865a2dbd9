# Untested: it has never run. It needs the variables REGISTRY and REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  # For signing without a key.
  id-token: write

jobs:
  release:
    runs-on: ubuntu-latest
    container: debian:12
    defaults:
      run:
        shell: bash
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      DOWNLOAD_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl gh git make skopeo
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: sigstore/cosign-installer@v3
      - name: Check that the tag is the version
        run: 'grep -qxF "version: ${GITHUB_REF_NAME#v}" charts/gangway/Chart.yaml'
      - run: make dist
      - name: Log in
        env:
          USER_NAME: ${{ vars.REGISTRY_USER }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        # skopeo and Helm both read the file that this writes.
        run: cosign login "${REGISTRY%%/*}" --username "$USER_NAME" --password-stdin <<<"$PASSWORD"
      - name: Push and sign
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo copy --all --digestfile digest "oci-archive:dist/gangway-$version-image.tar" "docker://$REGISTRY/gangway:$version"
          .tools/bin/helm push "dist/gangway-$version.tgz" "oci://$REGISTRY/charts"
          cosign sign --yes "$REGISTRY/gangway@$(cat digest)" "$REGISTRY/charts/gangway:$version"
          cosign sign-blob --yes --bundle dist/SHA256SUMS.bundle dist/SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
