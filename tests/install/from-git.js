/** `make check-git-installs`: each package manager builds the last commit from its git URL. */
const { after, test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { examples, ROOT } = require('../support/manual.js');
const { Project } = require('./support.js');

const url = pathToFileURL(ROOT).href;
// They share the dependencies that they compile, and leave the checkout's own builds alone.
const target = new Project({ after });
const newProject = (t) => new Project(t, { CARGO_TARGET_DIR: target.folder });

test('npm', async (t) => {
  const project = newProject(t);
  const installed = project.npmInstall(`git+${url}`);
  await project.assertWorks(t, installed);
  await project.assertStudioOpens(t, installed.command);
});

test('pip', async (t) => {
  const project = newProject(t);
  await project.assertWorks(t, project.pipInstall('--no-cache-dir', `git+${url}`));
});

test('Cargo', async (t) => {
  const project = newProject(t);
  project.run('cargo', 'init', '--vcs', 'none', '--name', 'calculator');
  project.run('cargo', 'add', 'chainlesschain-mcp', '--git', url);
  project.run('cargo', 'add', 'schemars', 'serde', '--features', 'serde/derive');
  project.write('src/main.rs', examples('docs/rust.md', 'rust')[0].source);
  project.run('cargo', 'build');
  await project.assertAdds(t, [target.path('debug', 'calculator')]);
});
