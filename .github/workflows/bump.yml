# Proposes new MXNet releases as pull requests. conda-smithy does not generate this file.
name: Bump

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: bump

jobs:
  # This job unpacks wheels that nobody has reviewed, so it cannot write.
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      changed: ${{ steps.bump.outputs.changed }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Bump the pins
        id: bump
        run: |
          mkdir "$RUNNER_TEMP/proposal"
          ./feedstock bump > "$RUNNER_TEMP/proposal/summary.md"
          cat "$RUNNER_TEMP/proposal/summary.md" >> "$GITHUB_STEP_SUMMARY"
          if ! git diff --quiet; then
            cp recipe/wheels.toml recipe/recipe.yaml "$RUNNER_TEMP/proposal"
            echo changed=true >> "$GITHUB_OUTPUT"
          fi
      - uses: actions/upload-artifact@v4
        if: steps.bump.outputs.changed == 'true'
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal

  propose:
    needs: bump
    if: needs.bump.outputs.changed == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal
      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          summary="$RUNNER_TEMP/proposal/summary.md"
          cp "$RUNNER_TEMP/proposal/wheels.toml" "$RUNNER_TEMP/proposal/recipe.yaml" recipe/
          # Named after the pins, so that they are proposed once, even if that request was closed.
          branch="bump-$(grep '^sha256' recipe/wheels.toml | git hash-object --stdin | cut -c1-10)"
          proposed=$(gh pr list --head "$branch" --state all --json number --jq '.[].number')
          if [ -n "$proposed" ]; then
            echo "Already proposed in pull request $proposed"
            exit 0
          fi
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --all --file "$summary"
          # Forced, to replace the branch of a run that failed before it opened the request.
          git push --force origin "HEAD:refs/heads/$branch"
          gh pr create --base "$GITHUB_REF_NAME" --head "$branch" \
            --title "$(head -n 1 "$summary")" --body-file "$summary"
