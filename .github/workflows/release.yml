# A tag builds the packages for every platform, and drafts a release with them. Nothing goes to a registry.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, options: --zig --compatibility manylinux2014}
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, options: --zig --compatibility musllinux_1_2}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, options: --zig --compatibility manylinux2014}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, options: --zig --compatibility musllinux_1_2}
          - {runner: macos-15-intel, target: x86_64-apple-darwin, options: ""}
          - {runner: macos-15, target: aarch64-apple-darwin, options: ""}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc, options: ""}
    runs-on: ${{ matrix.runner }}
    defaults:
      run: {shell: bash}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.target }}
      - run: python packaging/build.py --target ${{ matrix.target }} ${{ matrix.options }}
      - name: The program passes its own reference server
        run: |
          program=target/${{ matrix.target }}/release/mcproof
          "$program" check --call all -- "$program" serve
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl

  release:
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with: {pattern: wheel-*, merge-multiple: true, path: dist}
      - run: python3 packaging/build.py --from-wheels
      - uses: actions/upload-artifact@v6
        with: {name: packages, path: dist}
      - if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/*
