-- Makes the engine keep a pull queue's messages for its consumers.

return require("pulls")
