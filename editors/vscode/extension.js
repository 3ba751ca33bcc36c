const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("faber").get("path");
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/{*.fab,faber.toml}");
  const options = { documentSelector: [{ language: "faber" }], synchronize: { fileEvents } };
  client = new LanguageClient("faber", "Faber", { command, args: ["lsp"] }, options);
  return client.start();
};

exports.deactivate = () => client?.stop();
