// Loaded into every Node process of a test command. It has Jest, Vitest and Mocha leave a report.
const { ChildProcess } = require("child_process");
const fs = require("fs");
const path = require("path");

const report = path.join(__dirname, "reports", String(process.pid));
const wrappers = path.join(__dirname, "bin");

function addOptions(...options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

// A `bail` in the configuration would let one old failure hide all later tests.
function runPastFailures() {
  if (!process.argv.some((word) => /^(--bail|-b$)/.test(word))) addOptions("--bail=0");
}

function askVitest() {
  const usual = process.argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  addOptions(...usual, "--reporter=json", `--outputFile.json=${report}.jest`);
}

// Mocha takes only one reporter, so this listens beside it.
function listenToMocha(script) {
  const { Runner } = require(path.dirname(path.dirname(script)));
  const run = Runner.prototype.run;
  Runner.prototype.run = function (...options) {
    process.env.REPLAY_IN_TEST = "1";
    const goOn = (suite) => suite.bail(false).suites.forEach(goOn);
    goOn(this.suite);
    for (const [event, state] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
      this.on(event, (test) => fs.appendFileSync(`${report}.tsv`, `${state}\t${test.fullTitle().replace(/\s+/g, " ")}\n`));
    }
    return run.apply(this, options);
  };
}

// A package manager puts its own `node` first on PATH, and tsx starts Node by its full path.
function keepWrappersFirst() {
  process.env.PATH = `${wrappers}:${process.env.PATH}`;
  const spawn = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (options) {
    options.envPairs = (options.envPairs || []).map((pair) => pair.replace(/^PATH=/, () => `PATH=${wrappers}:`));
    if (options.file === process.execPath && options.args.includes("--test")) options.file = path.join(wrappers, "node");
    return spawn.call(this, options);
  };
}

function hook() {
  const script = fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : process.argv[1] || "";
  const hasOwnReport = process.argv.some((word) => /^--(json|outputFile(\.json)?)(=|$)/.test(word));
  if (/\/(jest(-cli)?\/bin\/jest|(react-scripts|craco(\/dist)?)\/scripts\/test)(\.js)?$/.test(script)) {
    if (!hasOwnReport) addOptions("--json", `--outputFile=${report}.jest`);
  } else if (/\/vitest\/vitest\.mjs$/.test(script)) {
    if (!hasOwnReport) askVitest();
  } else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/.test(script)) {
    // Mocha may start itself again with options for Node, so only a running test marks its children.
    return listenToMocha(script.replace("/lib/cli/", "/bin/"));
  } else {
    return keepWrappersFirst();
  }
  runPastFailures();
  process.env.REPLAY_IN_TEST = "1";
}

if (!process.env.REPLAY_IN_TEST && !process.env.PYTEST_CURRENT_TEST) hook();
