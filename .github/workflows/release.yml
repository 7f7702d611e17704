# Builds and tries the packages of every platform. For a tag, it gathers them in a draft release.
# It publishes nothing to a registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, image: "almalinux:8" }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, image: "almalinux:8" }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: "alpine:3.22" }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: "alpine:3.22" }
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Not a `container` job: on arm64, actions cannot run inside a musl image.
      - run: docker run --rm --volume "$PWD:/src" --workdir /src "$IMAGE" .github/in-container
        env:
          IMAGE: ${{ matrix.image }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  desktop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2025 }
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update --no-self-update stable
      - run: .github/build-release
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, desktop]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
      # Every platform packs the main npm package. The last copy stands, and is from Linux.
      - run: |
          mkdir release
          for platform in darwin-* win32-* linux-*; do
            cp "$platform"/npm/*.tgz "$platform"/*.whl "$platform"/*.tar.gz release
          done
          cd release
          test -f "chainlesschain-mcp-sdk-${GITHUB_REF_NAME#v}.tgz"
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- * ../SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
