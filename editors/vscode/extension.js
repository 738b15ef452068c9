const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("bayesdsl").get("command");
  client = new LanguageClient("bayesdsl", { command, args: ["lsp"] }, { documentSelector: [{ language: "bayes" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
