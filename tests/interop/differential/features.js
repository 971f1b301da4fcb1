module.exports={FEATURES:{}}
