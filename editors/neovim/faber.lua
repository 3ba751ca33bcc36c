-- Starts `faber lsp` for each .fab file. Copy this to ~/.config/nvim/plugin/faber.lua.
local config = { name = "faber", cmd = { "faber", "lsp" } }
local client

vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.fab",
  callback = function(event)
    local options = vim.bo[event.buf]
    options.filetype, options.commentstring, options.omnifunc = "faber", "# %s", "v:lua.vim.lsp.omnifunc"
    if vim.lsp.start then
      vim.lsp.start(config)
    else -- Neovim 0.7
      client = client or vim.lsp.start_client(config)
      vim.lsp.buf_attach_client(event.buf, client)
    end
    if type(vim.lsp.inlay_hint) == "table" then
      vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
    end
  end,
})
