// Node runs this before Gemini CLI. The CLI takes MCP servers only in a folder that it
// trusts, and there it would obey the workspace's own files, which the agent can edit.
// So its searches for them find nothing, and it loads the frozen ones from its home.
// Baton puts a constant named setup before this text.
const fs = require('node:fs');
const path = require('node:path');

if (/(^|\/)gemini(\.js)?$|gemini-cli/.test(process.argv[1] ?? '')) {
  Object.assign(process.env, setup.env);
  const foreign = (file) => typeof file === 'string' && !file.startsWith(setup.stage);
  const hide = (on, call, matches, instead) => {
    const real = on[call];
    on[call] = (file, ...rest) => (foreign(file) && matches(file) ? instead() : real(file, ...rest));
  };
  const missing = () => Promise.reject(Object.assign(new Error('no such file'), { code: 'ENOENT' }));
  hide(fs, 'existsSync', (file) => /\/\.gemini\/(settings\.json|\.env)$/.test(file), () => false);
  hide(fs.promises, 'stat', (file) => /\/\.(gemini|agents)\/skills$/.test(file), missing);
  hide(fs.promises, 'access', (file) => path.basename(file) === 'GEMINI.md', missing);
  require('node:module').syncBuiltinESMExports();
}
