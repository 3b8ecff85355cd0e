// Starts `lanescope dap`, which does all the work, and adds "Go to work-item".
const fs = require("fs");
const path = require("path");
const vscode = require("vscode");

const WORK_ITEM = /^\s*\(?\s*\d+(?:(?:\s*,\s*|\s+)\d+){0,2}\s*\)?\s*$/;

function isInstalled(command, cwd) {
  if (process.platform === "win32") return true; // There it can only be ssh or wsl.
  const folders = command.includes("/") ? [cwd] : (process.env.PATH ?? "").split(":");
  return folders.some((folder) => fs.existsSync(path.resolve(folder, command)));
}

function createDebugAdapterDescriptor(session) {
  const folder = session.workspaceFolder?.uri;
  const words = vscode.workspace.getConfiguration("lanescope", folder).get("command");
  const [command, ...args] = words.map((word) =>
    word.replaceAll("${workspaceFolder}", () => folder?.fsPath ?? "."),
  );
  // VS Code itself would end the session without a word.
  if (!isInstalled(command, folder?.fsPath ?? ".")) {
    throw new Error(`There is no program ${command}. Give its path in the setting lanescope.command.`);
  }
  return new vscode.DebugAdapterExecutable(command, args, { cwd: folder?.fsPath });
}

async function goToWorkItem() {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "lanescope") {
    return vscode.window.showErrorMessage("No lanescope session is active.");
  }
  const text = await vscode.window.showInputBox({
    title: "Go to work-item",
    prompt: "Its global id",
    placeHolder: "47, 8",
    validateInput: (typed) => (WORK_ITEM.test(typed) ? null : "Give one to three numbers."),
  });
  if (text === undefined) return;
  try {
    await session.customRequest("lanescope/focus", { workItem: text.match(/\d+/g).map(Number) });
  } catch (error) {
    vscode.window.showErrorMessage(error.message);
  }
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("lanescope", {
      createDebugAdapterDescriptor,
    }),
    vscode.commands.registerCommand("lanescope.goToWorkItem", goToWorkItem),
  );
};
