name: leaderboard

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  submissions:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the target branch's checker, so that a pull request cannot change its own judge
        env:
          JUDGE: ${{ github.event_name == 'pull_request' && 'HEAD^' || 'HEAD' }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri
          git worktree add "$RUNNER_TEMP/judge" "$JUDGE"
          pip install -c "$RUNNER_TEMP/judge/constraints.txt" "$RUNNER_TEMP/judge"
      - name: Leave verdicts to the maintainers
        if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.fork
        run: git diff --exit-code --name-only HEAD^ -- 'leaderboard/submissions/*.verdict.json'
      - name: Replay the submissions that changed
        if: github.event_name == 'pull_request'
        run: |
          git diff -z --name-only HEAD^ -- leaderboard/submissions | cut -z -d/ -f1-4 | sort -zu |
            while IFS= read -r -d '' folder; do
              # Status 3 is drift between platforms, which is nobody's fault.
              if [ -d "$folder" ]; then afbench verify "$folder" || [ $? -eq 3 ]; fi
            done
      - run: afbench site
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site
